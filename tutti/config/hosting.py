"""Where a repository is hosted, and how to sign in there."""

import re
from typing import Literal, Self
from urllib.parse import urlsplit

from pydantic import field_validator, model_validator

from tutti.config.problems import invalid_key
from tutti.lib.addresses import is_loopback
from tutti.lib.model import Closed

ForgeName = Literal["github", "gitlab"]

PUBLIC_ORIGINS: dict[ForgeName, str] = {
    "github": "https://github.com",
    "gitlab": "https://gitlab.com",
}
TOKEN_VARIABLES: dict[ForgeName, str] = {"github": "GITHUB_TOKEN", "gitlab": "GITLAB_TOKEN"}
USUAL_TOKEN_VARIABLES = frozenset(
    {
        *("GITHUB_TOKEN", "GH_TOKEN", "GITHUB_ENTERPRISE_TOKEN", "GH_ENTERPRISE_TOKEN"),
        *("GITHUB_PAT", "GITHUB_PERSONAL_ACCESS_TOKEN"),
        *("GITLAB_TOKEN", "GL_TOKEN", "GITLAB_ACCESS_TOKEN", "GITLAB_PRIVATE_TOKEN"),
        *("GITLAB_PERSONAL_ACCESS_TOKEN", "CI_JOB_TOKEN"),
    }
)
"""No job gets these. COPILOT_GITHUB_TOKEN is Copilot's own login, and so not among them."""

_PART = r"(?!\.+(/|$))[\w.-]+"
_REPOSITORIES: dict[ForgeName, tuple[str, str]] = {
    "github": (rf"{_PART}/{_PART}", "owner/name"),
    "gitlab": (rf"{_PART}(/{_PART})+|\d+", "group/project"),
}
_TOKEN_PREFIXES = ("ghp_", "gho_", "ghs_", "ghu_", "github_pat_")


class Hosting(Closed):
    """A repository on a forge, and how to sign in there."""

    provider: ForgeName
    origin: str = ""
    """The web address, with any relative root. The provider's public one by default."""
    repository: str
    token_env: str = ""
    """The name of the daemon's environment variable that holds the token."""
    ca_file: str = ""
    """The certificates to trust, in PEM, for a forge with a private authority."""
    drafts: bool = True
    """False opens ordinary requests, for a repository that cannot have drafts."""

    @property
    def identity(self) -> str:
        """Tells a repository from one of the same name on another instance."""
        return f"{self.provider}:{self.origin}/{self.repository}".lower()

    @field_validator("origin")
    @classmethod
    def _safe_to_send_a_token_to(cls, origin: str) -> str:
        if not origin:
            return origin
        parts = urlsplit(origin)
        plain = re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", origin, re.IGNORECASE)
        if not (plain and parts.hostname) or parts.port == 0:
            raise ValueError(
                "Give the forge's web address with no password, such as https://git.example.com."
            )
        if parts.scheme == "http" and not is_loopback(parts.hostname):
            raise ValueError("Plain HTTP would expose the token. Use an https:// address.")
        host = parts.netloc.lower().removesuffix(":443" if parts.scheme == "https" else ":80")
        return f"{parts.scheme}://{host}{parts.path.rstrip('/')}"

    @field_validator("token_env")
    @classmethod
    def _names_a_variable(cls, name: str) -> str:
        if not re.fullmatch(r"([A-Za-z_]\w*)?", name, re.ASCII) or name.startswith(_TOKEN_PREFIXES):
            raise ValueError(
                "Give the name of an environment variable, such as GITHUB_TOKEN, not its value."
            )
        return name

    @model_validator(mode="after")
    def _complete(self) -> Self:
        self.origin = self.origin or PUBLIC_ORIGINS[self.provider]
        self.token_env = self.token_env or TOKEN_VARIABLES[self.provider]
        self.repository = self.repository.strip("/").removesuffix(".git")
        pattern, example = _REPOSITORIES[self.provider]
        if not re.fullmatch(pattern, self.repository, re.ASCII):
            raise invalid_key("repository", f"Give the repository's path, such as {example}.")
        return self
