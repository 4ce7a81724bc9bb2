from rtid_host.cli import main

main()
