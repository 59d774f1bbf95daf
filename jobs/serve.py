#!/usr/bin/env python3
"""`ray-summ serve`, as a script for `ray job submit`."""

import sys

from ray_summ.cli import main

if __name__ == "__main__":
    main(["serve", *sys.argv[1:]])
