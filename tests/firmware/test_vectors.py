"""Test vectors: Icarus Verilog reads ours, and we read what simulators write."""

import numpy as np
import pytest
from support.export_kernels import SIGNAL, SINGLES, TAPS, Smoother, fir
from support.firmware import run

import lanewise as lw
from lanewise.commands.main import main

Q12 = lw.Q(1, 11)
EXPECTED = Q12.from_raw([0x1A, -2, 0x7FF, -2048])

# A FIR that rounds ties to even and saturates. It dumps its outputs in both of the usual ways.
TESTBENCH = """
module bench;
  reg signed [15:0] x [0:44], taps [0:10], y [0:34];
  reg signed [39:0] acc;
  integer i, k, log;
  initial begin
    $readmemh("fir_x.hex", x);
    $readmemh("fir_taps.hex", taps);
    log = $fopen("log.hex");
    for (i = 0; i < `OUTPUTS; i = i + 1) begin
      acc = 0;
      for (k = 0; k < 11; k = k + 1) acc = acc + x[i + k] * taps[k];
      acc = (acc + `BIAS) >>> 15;
      y[i] = acc > 32767 ? 32767 : acc < -32768 ? -32768 : acc;
      $fdisplay(log, "%0h", y[i]);
    end
    $writememh("dump.hex", y);
  end
endmodule
"""


def test_with_icarus_verilog(tmp_path, tool, capsys):
    def simulate(outputs=35, bias="16383+$signed({1'b0,acc[15]})"):
        run([tool("iverilog"), f"-DOUTPUTS={outputs}", f"-DBIAS={bias}", "-o", "bench", "bench.v"], tmp_path)
        assert run([tool("vvp"), "bench"], tmp_path) == ""  # it would warn of too few or too many words

    fir.export(tmp_path, SIGNAL, TAPS, target="readmemh")
    (tmp_path / "bench.v").write_text(TESTBENCH)
    dump, command = tmp_path / "dump.hex", ["compare", str(tmp_path / "dump.hex"), str(tmp_path / "fir_result.hex")]
    expected = fir.py_func(SIGNAL, TAPS)
    simulate()
    assert lw.compare_memh(dump, expected) == lw.compare_memh(tmp_path / "log.hex", expected) == 35
    assert main(command) == 0
    simulate(bias="0")
    first = np.flatnonzero(lw.read_memh(dump, SIGNAL.format).raw != expected.raw)[0]
    assert main(command) == 1
    assert f"word {first} is" in capsys.readouterr().err
    simulate(outputs=20)
    with pytest.raises(ValueError, match="line 23: xxxx has unknown"):
        lw.compare_memh(dump, expected)


def test_a_call_that_raises_gives_no_vectors(tmp_path):
    with pytest.raises(ValueError, match=r"no vectors.*negative dimensions"):
        fir.export(tmp_path, TAPS, SIGNAL, target="readmemh")


def test_state_is_written_as_it_was_and_as_it_is_afterwards(tmp_path):
    smoother = Smoother(np.float32(0.25))
    paths = lw.jit(Smoother.run).export(tmp_path, smoother, SINGLES, target="readmemh")
    assert lw.compare_memh(tmp_path / "smoother_run_self_recent.hex", smoother.recent) == 6
    level = smoother.run(SINGLES)
    assert lw.compare_memh(tmp_path / "smoother_run_self_recent_after.hex", smoother.recent) == 6
    assert lw.read_memh(paths[0], np.float32) == [level]


@pytest.mark.parametrize(
    "values",
    [
        EXPECTED,
        lw.UQ(3, 2).array([0, 7.75]),
        lw.Q(40, 61).array([-1.5, 2**38]),
        lw.Complex(Q12).array([0.5 - 1j, -0.25j]),
        np.array([-128, 127], np.int8),
        np.array([2**64 - 1], np.uint64),
        np.array([True, False]),
        np.array([-0.0, np.inf, 1e-40], np.float32),
        np.array([1 - 2j]),
        np.zeros(0),
    ],
)
def test_what_is_written_is_read(values, tmp_path):
    lw.write_memh(tmp_path / "a.hex", values)
    read = lw.read_memh(tmp_path / "a.hex", values.format if isinstance(values, lw.FixedArray) else values.dtype)
    assert repr(read) == repr(values)


@pytest.mark.parametrize(
    "text",
    [
        "01a\nffe\n7ff\n800",
        "\ufeff01A\r\nFFE\r\n\r\n7FF\r\n800\r\n\r\n",
        "// 0x00000000 é\n1a ffe// two\n/* x\n z */ 7_f_f\t800\n",
        "@2 7ff 800 @0000_0000 01a\nffe\n",
        "001a fffe 07ff f800",
        "@0 fff @0 1a ffe 7ff 800",
    ],
)
def test_what_simulators_write(text, tmp_path):
    (tmp_path / "dump.hex").write_bytes(text.encode())
    lw.write_memh(tmp_path / "expected.hex", EXPECTED)
    assert lw.compare_memh(tmp_path / "dump.hex", EXPECTED) == 4
    assert lw.compare_memh(tmp_path / "dump.hex", tmp_path / "expected.hex") == 4


@pytest.mark.parametrize(
    ("text", "error", "message"),
    [
        ("01a\n\nffd\nxxx\n801", AssertionError, r"line 3: word 1 is ffd \(-3\), but should be ffe \(-2\)"),
        ("01a ffe", AssertionError, "has 2 words, but should have 4; the first 2 agree"),
        ("01a ffe 7ff 800 000", AssertionError, "has 5 words"),
        ("", AssertionError, "has 0 words"),
        ("01a\r\n/*\r\n*/ fZe", ValueError, "line 3: fZe has unknown"),
        ("0x1a", ValueError, "if 0x is a prefix"),
        ("01a\n-2", ValueError, "line 2: '-2' is no hexadecimal word"),
        ("101a", ValueError, "doesn't fit in 12 bits"),
        ("01a @ffffffffff ffe", ValueError, "none at @1"),
        ("01a /* ffe", ValueError, "never ends"),
    ],
)
def test_what_is_wrong_is_named(text, error, message, tmp_path):
    (tmp_path / "dump.hex").write_bytes(text.encode())
    with pytest.raises(error, match=message):
        lw.compare_memh(tmp_path / "dump.hex", EXPECTED)


@pytest.mark.parametrize("width", ["0", "9" * 5000], ids=["none", "huge"])
def test_a_heading_with_an_impossible_width_is_only_a_comment(tmp_path, width):
    (tmp_path / "words.mem").write_text(f"// 1 word of {width} bits, signed\n7f\n")
    assert lw.compare_memh(tmp_path / "words.mem", tmp_path / "words.mem") == 1


def test_utf_16_is_named_as_the_cause(tmp_path):
    (tmp_path / "dump.hex").write_text("0001\n", encoding="utf-16")
    with pytest.raises(ValueError, match="UTF-16"):
        lw.read_memh(tmp_path / "dump.hex", np.int16)
