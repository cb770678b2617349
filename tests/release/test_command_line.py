import logging
import re

import pytest
from release.released import AUTO_THEN, RANK, cli, read, stored

FLAGS = stored("flags.json")
FIRST_BY_METHOD = stored("answers.json")["first_by_method"]


@pytest.mark.parametrize("command", FLAGS)
def test_every_flag_is_still_taken(command, now):
    """With an unknown flag at the end nothing runs, and it must be the only complaint."""
    required = " ".join(FLAGS[command]["required"])
    complaint = cli(f"{command} {required} --unheard-of", status=2)[1]
    assert "--unheard-of" in complaint
    for words in FLAGS[command]["optional"]:
        assert cli(f"{command} {required} {words} --unheard-of", status=2)[1] == complaint


@pytest.mark.parametrize("method", FIRST_BY_METHOD)
def test_a_method_puts_the_same_inputs_first(method, now):
    cli(f"{RANK} {AUTO_THEN if method == 'auto' else f'--method {method.upper()}'} --out other")
    assert [row["id"] for row in read("other/ranking.csv")[:8]] == FIRST_BY_METHOD[method].split()


def test_help_and_version_exit_with_0():
    assert set(FLAGS) <= set(cli("--help")[0].split())
    assert re.match(r"faultfirst \d", cli("--version")[0])


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("rank --compressed absent.npy --out other", "absent.npy"),
        ("rank --compressed q.npz --method unheard --out other", "unheard"),
        ("score ranked", "--labels"),
    ],
)
def test_a_mistake_exits_with_2(line, cause, now):
    out, err = cli(line, status=2)
    assert cause in err
    assert not out


def test_an_interrupt_exits_with_130(now):
    class ControlC(logging.Handler):
        def emit(self, record):
            raise KeyboardInterrupt

    log = logging.getLogger("faultfirst")
    log.addHandler(handler := ControlC())
    try:
        cli(f"{RANK} --out other", status=130)
    except KeyboardInterrupt:
        pytest.fail("The interrupt was not caught.")
    finally:
        log.removeHandler(handler)
