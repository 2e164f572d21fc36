import ctypes
import gc
import importlib
import sys
from pathlib import Path

import psutil

from tutti import cli, daemon
from tutti.agents.providers import adapter_module
from tutti.config.settings import Sandbox
from tutti.lib import templates
from tutti.lib.model import Model
from tutti.runtime import outbox
from tutti.runtime.change import Effect
from tutti.sandbox import probe
from tutti.server.app import application

MADV_COLLAPSE = 25


def warm_up(*providers):
    """Do the imports, and fill the caches, that each fork would otherwise do for itself."""
    late = ["tutti.agents.programs", "tutti.forges.github", "tutti.forges.gitlab"]
    for module in [*late, *map(adapter_module, providers)]:
        importlib.import_module(module)
    for name in cli.tutti.commands.keys() - {"monitor"}:
        cli.tutti.commands[name]
    models = [Model]
    for model in models:
        models += model.__subclasses__()
        model.model_rebuild()
    for kind in Effect.kinds:
        outbox._codec(kind)
    application(None, None, None)
    for prompts in Path(daemon.__file__).parent.glob("*/prompts"):
        environment = templates._environment(f"tutti.{prompts.parent.name}")
        for name in environment.list_templates():
            environment.get_template(name)
    # The tests of the sandbox's own trial start their daemons the usual way.
    probe.state_of(Sandbox())
    gc.freeze()


def use_huge_pages():
    """A fork then has few page tables to copy. Where Linux cannot do that, nothing changes."""
    for area in psutil.Process().memory_maps(grouped=False) if sys.platform == "linux" else ():
        if area.path in ("[anon]", "[heap]"):
            start, end = (int(each, 16) for each in area.addr.split("-"))
            ctypes.CDLL(None).madvise(*map(ctypes.c_size_t, (start, end - start)), MADV_COLLAPSE)
