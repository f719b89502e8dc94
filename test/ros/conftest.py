import pytest

pytest.importorskip("rclpy")


@pytest.fixture
def start_planner(start_node, tiny_checkpoint):
    def start(arguments=(), env=None, program=None, **parameters):
        parameters = {
            "checkpoint": str(tiny_checkpoint),
            "device": "cpu",
            "backend": "eager",
        } | parameters
        # One thread, as several processes share the machine.
        env = {"OMP_NUM_THREADS": "1"} | (env or {})
        return start_node("drivor_node", parameters, arguments, env=env, command=program)

    return start
