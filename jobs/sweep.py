#!/usr/bin/env python3
"""`ray-summ sweep`, as a script for `ray job submit`."""

import sys

from ray_summ.cli import main

if __name__ == "__main__":
    main(["sweep", *sys.argv[1:]])
