"""How large a thing may be. Each is far above what a rig brings, and keeps a refusal quick."""

AXES = 16
CHANNELS = 256  # of one role
TERMS = 256
EXPRESSION_LENGTH = 2000
EXPRESSION_DEPTH = 100
POWER = 32
TOML_BYTES = 1 << 20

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
