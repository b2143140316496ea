"""Recognition against loss, as in the paper's figure 10, for a 20-segment outline among 300.

python benches/score.py segments [TRIALS [PICTURE]]

A trial is right if the best match, at the default settings, puts the model's ends within 2 px plus
1.5 σ of their true places on average.
"""

from lineament import ShapeModel
from lineament.cli.options import table
from lineament.datasets.synthetic_shapes import make_segment_scene
from lineament.matching import pose_error
from lineament.pictures import plot_curves, save_picture

LOSSES = (0.0, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7)


def recognition_rate(method, lost, noise, trials):
    right = 0
    for seed in range(1000, 1000 + trials):
        made = make_segment_scene(20, 300, lost, noise, seed=seed)
        matches = ShapeModel.from_segments(made.model).find_in_segments(made.scene, method=method)
        right += bool(matches) and pose_error(matches[0], made.transform).outline < 2 + 1.5 * noise
    return right / trials


def main(arguments):
    trials = int(arguments[0]) if arguments else 200
    curves = {
        f"{method}, σ = {noise}": [recognition_rate(method, lost, noise, trials) for lost in LOSSES]
        for method in ("edges", "arg")
        for noise in (0, 5, 10)
    }
    header = ["lost:", *(f"{lost:.0%}" for lost in LOSSES)]
    print(table(header, [[name, *rates] for name, rates in curves.items()]))
    for path in arguments[1:]:
        lines = {name: (LOSSES, rates) for name, rates in curves.items()}
        save_picture(
            plot_curves(lines, xlabel="share of segments lost", ylabel="recognition rate"), path
        )
