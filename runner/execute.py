#!/usr/bin/env python3
"""`shotwright run`, from a checkout: python runner/execute.py graphs/build_goku.json --demo"""

import sys
from pathlib import Path

if __name__ == "__main__":
    checkout = Path(__file__).resolve().parents[1]
    sys.path.insert(0, str(checkout / "src"))
    from shotwright.environment import UnsupportedEnvironmentError, check_environment

    try:
        check_environment(checkout)
    except UnsupportedEnvironmentError as error:
        sys.exit(str(error))
    from shotwright.cli import app

    app(["run", *sys.argv[1:]], prog_name="shotwright")
