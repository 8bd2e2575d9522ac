"""The product's settings, in a throwaway home. Set DATABASE_URL to run the tests on PostgreSQL."""

import atexit
import os
import shutil
import tempfile

os.environ["MEANWHILE_HOME"] = tempfile.mkdtemp(prefix="meanwhile-tests-")
os.environ["MEANWHILE_TIMEZONE"] = "UTC"
atexit.register(shutil.rmtree, os.environ["MEANWHILE_HOME"], ignore_errors=True)

from config.settings import *  # noqa: E402, F403
from config.settings import DATABASES, MEANWHILE_HOME  # noqa: E402

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
DATABASES["default"]["TEST"] = {
    "NAME": str(MEANWHILE_HOME / "test.sqlite3")
    if DATABASES["default"]["ENGINE"].endswith("sqlite3")
    else f"test_meanwhile_{os.getpid()}"
}
