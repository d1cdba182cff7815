"""Lines that say how input was understood. The command line prints them; Python can log them."""

import logging

LOGGER = logging.getLogger("setwise")


def note(message: str) -> None:
    LOGGER.info(message)
