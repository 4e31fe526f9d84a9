"""The web address of the code's repository, for the site to show."""

import os
import re
import shutil
import subprocess
from pathlib import Path

from subtype_shift.errors import SubtypeShiftError

SETTING = "SUBTYPE_SHIFT_REPOSITORY"
# The host ends in letters, which rules out localhost and IP addresses. No character here means
# anything to a shell, to Markdown or to HTML.
WEB_ADDRESS = re.compile(r"https?://([a-z\d-]+\.)+[a-z]+(:\d+)?(/[\w.~%+-]+)+/?", re.ASCII | re.I)
# These hosts serve a repository on the web under the same name as over SSH.
OVER_SSH = re.compile(r"^(?:ssh://)?git@(github\.com|gitlab\.com|codeberg\.org|bitbucket\.org)[:/]")


def repository_address(project: Path) -> str | None:
    """The address in the setting, or else the checkout's `origin` if that is on the web."""
    if not (setting := os.environ.get(SETTING, "").strip()):
        return web_address(_origin(project))
    if setting.lower() == "none":
        return None
    if not WEB_ADDRESS.fullmatch(setting):  # it is not quoted, since it may hold a password
        raise SubtypeShiftError(
            f"{SETTING} should be a web address such as https://github.com/OWNER/NAME, with no "
            "user name or password, or the word none."
        )
    return setting


def web_address(remote: str) -> str | None:
    """A git remote without its user name and password, or None if it is not on the web."""
    address = re.sub(r"^(https?://)[^/]*@", r"\1", OVER_SSH.sub(r"https://\1/", remote))
    return address.removesuffix(".git") if WEB_ADDRESS.fullmatch(address) else None


def _origin(project: Path) -> str:
    """An installed package has none, even if it lies inside some other repository."""
    if not (project / ".git").exists() or not shutil.which("git"):
        return ""
    command = ["git", "-C", str(project), "config", "--get", "remote.origin.url"]
    return subprocess.run(command, capture_output=True, text=True, check=False).stdout.strip()
