"""A Faultkeep worker: what docker-compose runs. TEMPORAL_ADDRESS and FAULTKEEP_* settings configure it."""

from faultkeep.cli import main

if __name__ == "__main__":
    main(["worker"])
