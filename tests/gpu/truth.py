"""What the driver itself makes of launches and plans. It runs in processes of its own."""

from __future__ import annotations

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from ctypes import c_void_p
from pathlib import Path

import driver as cuda
from driver import Driver, DriverError, launch_config, three
from programs import Json

SUCCESS = "CUDA_SUCCESS"
# In place of a driver's figure that its own occupancy call contradicts.
NOT_COMPARABLE = "not comparable"


def compare(planned: object, real: object) -> str:
    """Gives "right", "wrong" or "skipped". A missing figure is wrong, even if both are missing."""
    if real == NOT_COMPARABLE:
        return "skipped"
    return "right" if planned is not None and planned == real else "wrong"


class Module:
    """A function attribute sticks to its handle, so the module is loaded once for each set of
    attributes that launches use, and a launch sets every attribute of its set anew."""

    def __init__(self, driver: Driver, path: str) -> None:
        self.driver = driver
        self._image = Path(path).read_bytes()
        self._copies: dict[frozenset[int], c_void_p] = {}

    def function(self, launch: Json) -> c_void_p:
        attributes = {}
        if launch.get("shared_opt_in"):
            attributes[cuda.MAX_DYNAMIC_SHARED] = shared_bytes(launch)
        if "shared_limit_bytes" in launch:
            attributes[cuda.MAX_DYNAMIC_SHARED] = int(launch["shared_limit_bytes"])
        if "shared_carveout_percent" in launch:
            attributes[cuda.CARVEOUT] = launch["shared_carveout_percent"]
        if launch.get("non_portable_cluster"):
            attributes[cuda.NON_PORTABLE_CLUSTER] = 1
        key = frozenset(attributes)
        if key not in self._copies:
            self._copies[key] = self.driver.load(self._image)
        function = self.driver.function(self._copies[key], launch["kernel"])
        for attribute, value in attributes.items():
            self.driver.call("cuFuncSetAttribute", function, attribute, value)
        return function

    def unload(self) -> None:
        self.driver.call("cuCtxSynchronize")
        for copy in self._copies.values():
            self.driver.call("cuModuleUnload", copy)


def shared_bytes(launch: Json) -> int:
    return int(launch.get("dynamic_shared_bytes", 0))


def occupancy(driver: Driver, function: c_void_p, launch: Json, block: list[int]) -> Json:
    shared = shared_bytes(launch)
    figures = {"blocks_per_sm": driver.blocks_per_sm(function, math.prod(block), shared)}
    cluster = launch.get("cluster", [])
    if not any(cluster):
        cluster = [driver.attribute(function, axis) for axis in cuda.REQUIRED_CLUSTER]
    if any(cluster):
        config = launch_config(cluster, block, shared, cluster)
        figures["active_clusters"] = driver.active_clusters(function, config)
        figures["cluster_size"] = math.prod(cluster)
    return figures


@contextmanager
def green_context(driver: Driver, sm_count: int) -> Iterator[None]:
    driver.use_sms(sm_count)
    try:
        yield
    finally:
        driver.use_sms(0)


def really_launch(module: Module, launch: Json, required_block: list[int]) -> Json:
    driver = module.driver
    truth: Json = {"result": SUCCESS}
    try:
        function = module.function({"kernel": launch["kernel"]})
        truth["registers_per_thread"] = driver.attribute(function, cuda.REGISTERS)
        truth["static_shared_bytes"] = driver.attribute(function, cuda.STATIC_SHARED)
        truth["local_bytes_per_thread"] = driver.attribute(function, cuda.LOCAL_BYTES)
        function = module.function(launch)
        shapes = launch["grid"], launch["block"], shared_bytes(launch), launch.get("cluster", [])
        with green_context(driver, launch.get("sm_count", 0)):
            driver.launch(function, launch_config(*shapes, launch.get("cooperative", False)))
    except DriverError as error:
        return truth | {"result": error.name, "call": error.args[1]}
    # A launch puts the required shape in place of 1,1,1, but the occupancy calls do not.
    replaced = required_block and three(launch["block"]) == (1, 1, 1)
    try:
        truth |= occupancy(
            driver, function, launch, required_block if replaced else launch["block"]
        )
    except DriverError as error:
        truth["occupancy_error"] = str(error)
    if "sm_count" in launch:
        # That is the whole GPU's figure, and a verdict on a share gives none.
        truth.pop("active_clusters", None)
    return truth


def shared_memory_figures(module: Module, plan: Json) -> list[tuple[str, object, object]]:
    driver, launch = module.driver, plan["launch"]
    threads = math.prod(launch["block"])
    plain = module.function({"kernel": launch["kernel"]})
    figures: list[tuple[str, object, object]] = []

    def opted_in(size: int) -> c_void_p:
        return module.function(launch | {"shared_opt_in": True, "dynamic_shared_bytes": size})

    def blocks(size: int) -> int:
        try:
            function = opted_in(size)
        except DriverError:
            return 0
        return driver.blocks_per_sm(function, threads, size)

    steps = plan.get("shared_memory", [])
    figures.append(("shared memory: steps", len(steps), blocks(0)))
    for step in steps:
        count, size = step["blocks_per_sm"], step["max_dynamic_shared_bytes"]
        figures.append(("shared memory: fits at the figure", count, min(blocks(size), count)))
        figures.append(("shared memory: fits one byte over", False, blocks(size + 1) >= count))
        needs = driver.blocks_per_sm(plain, threads, size) == 0
        figures.append(("shared memory: needs opt-in", step.get("needs_opt_in", False), needs))
        widest = opted_in(steps[0]["max_dynamic_shared_bytes"])
        available = driver.available_shared_bytes(widest, count, threads)
        # That call counts only where the driver's own occupancy call bears it out.
        if blocks(available) >= count > blocks(available + 1):
            figures.append(("cuOccupancyAvailableDynamicSMemPerBlock", size, available))
        else:
            figures.append(("cuOccupancyAvailableDynamicSMemPerBlock", size, NOT_COMPARABLE))
    return figures


def plan_figures(module: Module, plan: Json, kernel: Json) -> list[tuple[str, object, object]]:
    """The name of each figure, the plan's value and the driver's."""
    driver, launch = module.driver, plan["launch"]
    function = module.function(launch)
    shared = shared_bytes(launch)
    figures = shared_memory_figures(module, plan)
    # The driver's search knows nothing of .reqntid.
    if not kernel.get("required_block"):
        best = plan.get("best_block_size", 0), plan.get("min_grid_blocks", 0)
        figures.append(("best block and its grid", best, driver.best_block(function, shared)))
    for point in plan.get("by_block_size", []):
        blocks = driver.blocks_per_sm(function, point["value"], shared)
        figures.append(("occupancy by block size", point.get("blocks_per_sm", 0), blocks))
    held = occupancy(driver, function, launch, launch["block"])
    limit = held["blocks_per_sm"] * driver.device_attribute(cuda.SM_COUNT)
    if "active_clusters" in held:
        limit = held["active_clusters"] * held["cluster_size"]
    figures.append(("cooperative grid", int(plan.get("max_cooperative_grid_blocks", 0)), limit))
    # That call fails for a kernel that demands a cluster shape and fixes none.
    refused = kernel.get("explicit_cluster") and not kernel.get("required_cluster")
    if plan.get("max_cluster_size") and not refused:
        config = launch_config(launch["grid"], launch["block"], shared)
        # The driver's call ignores a kernel's own cluster directives, and a launch does not.
        required = math.prod(kernel.get("required_cluster", [0]))
        rank = kernel.get("max_cluster_rank", math.inf)
        for key, allowed in (("max_portable_cluster_size", False), ("max_cluster_size", True)):
            try:
                function = module.function(launch | {"non_portable_cluster": allowed})
                largest = min(driver.largest_cluster(function, config), rank)
                if required:
                    largest = required if required <= largest else 0
                figures.append((key, plan.get(key, 0), largest))
            except DriverError as error:
                # The call fails where a launch of the kernel's required cluster would.
                too_large = required and error.name == "CUDA_ERROR_INVALID_CLUSTER_SIZE"
                figures.append((key, plan.get(key, 0), 0 if too_large else error.name))
    return figures


def settle(cases: list[Json], jit_cache: str) -> list[Json]:
    """Gives each case, a launch or a plan, its "truth". Cases come module by module."""
    # With the JIT's cache, a module is compiled once for all its copies.
    os.environ.update(CUDA_CACHE_DISABLE="0", CUDA_CACHE_PATH=jit_cache)
    driver = Driver()
    for path in dict.fromkeys(case["module"] for case in cases):
        module = Module(driver, path)
        for case in (case for case in cases if case["module"] == path):
            if "plan" in case:
                try:
                    case["truth"] = plan_figures(module, case["plan"], case["kernel"])
                except DriverError as error:
                    case["truth"] = [("the driver's occupancy calls", SUCCESS, str(error))]
            else:
                required = case["kernel"].get("required_block", [])
                case["truth"] = really_launch(module, case["launch"], required)
        try:
            module.unload()
        except DriverError as error:
            raise RuntimeError(f"a kernel of {path} failed while it ran: {error}") from error
    return cases
