from test_multilang import *
from three_workers import *
