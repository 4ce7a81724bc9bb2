"""Readers for the logs of robots: WPILog, ULog, ROS bags and MCAP."""
