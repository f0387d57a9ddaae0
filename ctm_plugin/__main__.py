"""The entry point of the `ctm` program."""

import gc

_COLLECTION_THRESHOLD = 200_000


def run() -> None:
    """Tune the garbage collector, which a library call must not do, and run the command line."""
    # Imports allocate many objects and no garbage, so frequent collections only slow start-up.
    gc.set_threshold(_COLLECTION_THRESHOLD)
    from ctm_plugin.cli import main

    try:
        main()
    finally:
        gc.freeze()  # skips the collection at interpreter exit


if __name__ == "__main__":
    run()
