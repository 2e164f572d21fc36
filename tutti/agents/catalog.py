"""Which agents there are, and what each of them offers."""

import threading
import uuid
from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from tutti.agents import providers
from tutti.agents.interface import AgentOptions
from tutti.agents.menu import Assignment, Menu, Offer
from tutti.config.live import LiveConfig
from tutti.config.settings import AgentConfig, Provider
from tutti.jobs.host import Jobs, Patient, RunnerFailed
from tutti.jobs.model import JobSpec
from tutti.lib.errors import Refusal

STOP_SECONDS = 20
"""What a probe has beyond the agent's own deadline, to end it and say what it printed."""
PROBE_PREFIX = "options-"


@dataclass(frozen=True)
class Agent:
    """An agent that is configured or was found, and why it cannot start, if so."""

    id: str
    config: AgentConfig
    unavailable: providers.Unavailable | None


@dataclass(frozen=True)
class Place:
    """The workspace for which an agent is looked up.

    Agents are looked for on a workspace's `PATH`, and read their settings from its folder.
    """

    path: str
    search_path: str
    variables: str = ""
    """Names the frozen variables with which they start."""


class Catalog:
    """The agents that there are, with the options of each that has been asked."""

    def __init__(
        self,
        config: LiveConfig,
        jobs: Jobs,
        on_workers: Callable[[], dict[str, Provider]] = dict,
        variables_file: Callable[[str, AgentConfig], str] = lambda name, agent: "",
    ) -> None:
        self._on_workers, self._variables_file = on_workers, variables_file
        self._config = config
        self._jobs = jobs
        self._options: dict[tuple[str, ...], AgentOptions] = {}
        self._probing: dict[tuple[str, ...], threading.Lock] = defaultdict(threading.Lock)

    def agents(self, place: Place) -> dict[str, Agent]:
        """The configured agents, then those found on `PATH`."""
        configured = self._config.current.agents
        found = providers.discover(place.search_path)
        return {
            id: Agent(
                id,
                each.model_copy(update={"name": providers.display_name(each, id)}),
                providers.unavailable(each, each.env.get("PATH", place.search_path)),
            )
            for id, each in (configured | found | configured).items()
        }

    def default_id(self, place: Place) -> str:
        available = (each.id for each in self.agents(place).values() if not each.unavailable)
        return self._config.current.default_agent or next(available, "")

    def require(self, place: Place, agent_id: str) -> Agent:
        agents = self.agents(place)
        if not (agent := agents.get(agent_id)):
            cause = f"There is no agent {agent_id!r}." if agent_id else "No agent is available."
            notes = [f"{a.id}: {a.unavailable.detail}" for a in agents.values() if a.unavailable]
            usable = ", ".join(each.id for each in agents.values() if not each.unavailable)
            fix = (
                f"Use one of: {usable}." if usable else "\n".join([providers.INSTALL_HINT, *notes])
            )
            raise Refusal("agent_unavailable", f"{cause} {fix}")
        if agent.unavailable:
            detail = agent.unavailable.detail
            raise Refusal("agent_unavailable", f"Agent {agent_id!r} is unavailable. {detail}")
        return agent

    def provider(self, place: Place, agent_id: str) -> Provider:
        """Of an agent for work that may go to a worker."""
        if offer := self._only_on_workers(self.agents(place)).get(agent_id):
            return offer
        return self.require(place, agent_id).config.provider

    def options(self, place: Place, agent_id: str) -> AgentOptions:
        """Starts the agent to ask it, once for each configuration, folder and set of variables."""
        agent = self.require(place, agent_id)
        key = (agent.config.model_dump_json(), place.path, place.variables)
        with self._probing[key]:
            if key not in self._options:
                self._options[key] = self._probe(place, agent)
            return self._options[key]

    def refresh(self) -> None:
        self._options = {}

    def menu(self, place: Place, wanted: Iterable[Assignment], default_agent: str = "") -> Menu:
        """What it takes to judge the `wanted` assignments."""
        agents, plans = self.agents(place), self._config.current.model_plans
        menu = Menu({id: Offer(agent.config.provider) for id, agent in agents.items()}, plans)
        named = {menu.complete(each, default_agent).agent_target_id for each in wanted}

        def ask(id: str) -> Offer:
            provider = agents[id].config.provider
            if unavailable := agents[id].unavailable:
                return Offer(provider, trouble=unavailable.detail)
            try:
                return Offer(provider, self.options(place, id))
            except Refusal as refusal:
                return Offer(provider, trouble=refusal.message)

        # Such an agent cannot be asked from here, so its turn is what judges the settings.
        afar = {id: Offer(provider) for id, provider in self._only_on_workers(agents).items()}
        ids = list(named & agents.keys() - afar.keys())
        with ThreadPoolExecutor() as pool:
            asked = dict(zip(ids, pool.map(ask, ids), strict=True))
        return Menu(menu.offers | afar | asked, plans)

    def _only_on_workers(self, here: dict[str, Agent]) -> dict[str, Provider]:
        usable = {id for id, agent in here.items() if not agent.unavailable}
        return {id: provider for id, provider in self._on_workers().items() if id not in usable}

    def _probe(self, place: Place, agent: Agent) -> AgentOptions:
        spec = JobSpec(
            id=f"{PROBE_PREFIX}{uuid.uuid4()}",
            program="tutti.agents.programs:options",
            cwd=place.path,
            payload=agent.config.model_dump(),
            env={"PATH": place.search_path, **agent.config.env},
            timeout_seconds=agent.config.start_seconds + STOP_SECONDS,
            imports=[providers.adapter_module(agent.config.provider)],
            variables_file=self._variables_file(place.variables, agent.config),
            reach={
                "purpose": "turn",
                "workspace": place.path,
                "guard": [place.path],
                "agent": providers.known_program(agent.config),
            },
        )
        try:
            outcome = self._jobs.run(spec, Patient())
            if outcome.status == "completed":
                return AgentOptions.model_validate(outcome.result)
            error = outcome.error
        except RunnerFailed as failure:
            error = str(failure)
        finally:
            self._jobs.remove(spec.id)
        raise Refusal("agent_unavailable", f"Agent {agent.id!r} did not list its options. {error}")
