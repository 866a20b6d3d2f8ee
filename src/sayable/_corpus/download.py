"""Fetching a source from Kaggle."""

import logging
import sys
from contextlib import redirect_stdout
from pathlib import Path

from sayable._core.errors import InputError, StoppedError


def from_kaggle(handle: str) -> Path:
    """The folder in kagglehub's cache that holds the data set, unpacked."""
    # kagglehub logs to whatever stdout is when it is imported, and stdout is for results.
    with redirect_stdout(sys.stderr):
        try:
            import kagglehub
        except ImportError:
            raise InputError(
                "Downloading needs kagglehub: pip install '.[kaggle]' in sayable's folder."
            ) from None
        logging.getLogger(__name__).info("Fetching %s from Kaggle.", handle)
        try:
            return Path(kagglehub.dataset_download(handle))
        # Its errors share no base class.
        except Exception as error:
            raise StoppedError(
                f"Cannot download {handle}: {str(error).rstrip('.')}. Earlier downloads are kept. "
                "If Kaggle asks for a login, set KAGGLE_API_TOKEN; or save "
                f"https://www.kaggle.com/datasets/{handle} in the sources folder."
            ) from None
