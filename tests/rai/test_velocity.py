"""Calibrations, and the predictions made from them."""


def test_velocity_gives_a_profile_and_a_prediction(folder):
    for number, actual in enumerate((60, 60, 40, 30, 30)):
        folder.memory.emit_calibration(f"S{number}", size="M", estimated=60, actual=actual)
    folder.memory.emit_calibration("S9", size="L", actual=100)
    medium, large = folder.json("velocity")
    assert (medium["stories"], medium["median"], medium["spread"], medium["trend"]) == (5, 1.5, [1, 2], 2)
    assert (large["median"], large["median_minutes"]) == (None, 100)
    assert "Expect 40 min (likely 30 to 60)" in folder.run("velocity", "--size", "M", "--estimate", "60").stdout
    assert "of all sizes" in folder.run("velocity", "--size", "L", "--estimate", "60").stdout
