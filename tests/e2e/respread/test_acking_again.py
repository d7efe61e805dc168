from test_acking import *
from three_workers import *
