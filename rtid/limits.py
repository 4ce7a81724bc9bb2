"""How large a thing may be. Each is far above what a rig brings, and keeps a refusal quick."""

AXES = 16
CHANNELS = 256  # of one role
RESPONSE_CHANNELS = 16  # in all; its spectra grow with their square
TERMS = 256
EXPRESSION_LENGTH = 2000
EXPRESSION_DEPTH = 100
POWER = 32
TOML_BYTES = 1 << 20  # and of a URDF
URDF_ELEMENTS = 50_000

LAYERS = 32
UNITS = 4096  # in one layer
WEIGHTS = 4_000_000
EKF_WEIGHTS = 5000  # its covariance grows with their square
LM_WEIGHTS = 2000  # each step factors a square of that size
SERIES_TERMS = 2000
DEGREE = 20
LAGS = 50
STATES = 40
REPLAYS = 1000
GIMBAL_RUNS = 1_000_000  # in one simulated set

TAGS = 10_000  # names in one long or tagged table
PACKING_RATIO = 200  # of compressed text, once it has unpacked to FREELY_UNPACKED_BYTES
FREELY_UNPACKED_BYTES = 16 << 20
JSON_BYTES = 64 << 20
JSON_VALUES = 8_000_000
SHEET_CELLS = 20_000_000
SHEET_MEMORY_BYTES = 1536 << 20
TABLE_COLUMNS = 4096  # of JSON or Parquet, with each element of a list as one
PARQUET_LIST_VALUES = 20_000_000  # in the long lists of one column of a row group

BACKLOG_BYTES = 64 << 20  # of live samples that wait for the learner
BACKLOG_SECONDS = 10.0

DBC_BYTES = 16 << 20
DBC_SIGNALS = 30_000
CAN_CHANNELS = 4096  # each frame is a row of them all
CAN_PIECE_BYTES = 16 << 20  # of one container or object of a BLF file, unpacked

MODEL_BYTES = 128 << 20  # of a model in memory
MODEL_FILE_BYTES = 256 << 20
MODEL_FILE_VALUES = 10_000_000
UNPACKED_BYTES = 1 << 30  # of the compressed arrays that a data file loads at once

LOG_FILE_BYTES = 1 << 30  # of a WPILog or a ULog
LOG_CHUNK_BYTES = 256 << 20  # of a bag's chunk, unpacked
LOG_DEFINITION_BYTES = 2 << 20  # of a message type's definition, or a bag's metadata
LOG_MESSAGE_BYTES = 64 << 10
LOG_MESSAGE_VALUES = 2048
LOG_ARRAY = 64  # elements that are listed one by one
LOG_SIGNALS = 50_000

HDF5_OBJECTS = 50_000  # groups and arrays in one file
NESTING = 32  # of structs, cells and groups
UFF_BYTES = 256 << 20
UFF_POINTS = 16_000_000  # of one record
MDF_BLOCK_BYTES = 256 << 20  # of one compressed block, unpacked
WAV_CHANNELS = 1024
