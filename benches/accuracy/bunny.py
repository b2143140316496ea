"""ICP and alignment of the Stanford bunny's range scans: python benches/score.py bunny"""

from itertools import permutations

import numpy as np
from harness import data
from scipy.spatial.transform import Rotation

from lineament.mesh import align, icp, read_mesh


def pose(rotation: Rotation, shift: np.ndarray) -> np.ndarray:
    matrix = np.eye(4)
    matrix[:3, :3], matrix[:3, 3] = rotation.as_matrix(), shift
    return matrix


def errors(found: np.ndarray, truth: np.ndarray, points: np.ndarray) -> tuple[float, float]:
    """Degrees, and the millimetres by which the scan's centre is misplaced."""
    turn = Rotation.from_matrix(found[:3, :3] @ truth[:3, :3].T)
    return np.degrees(turn.magnitude()), 1e3 * np.linalg.norm(
        (found - truth) @ [*points.mean(0), 1]
    )


def main(arguments: list[str]) -> None:
    scans, poses, random = {}, {}, np.random.default_rng(0)
    for line in (data("bunny") / "bun.conf").read_text().splitlines():
        if line.startswith("bmesh") and (path := data("bunny") / line.split()[1]).exists():
            numbers = np.array(line.split()[2:], float)
            scans[path.stem] = read_mesh(path).vertices
            poses[path.stem] = pose(Rotation.from_quat(numbers[3:]).inv(), numbers[:3])

    print(
        "| Scans | Overlap | ICP from 10° and 5 mm, worst of 5 | `align` from any pose |\n"
        "|---|--:|--:|--:|"
    )
    for source, target in permutations(scans, 2):
        truth, trials = np.linalg.inv(poses[target]) @ poses[source], []
        for axis, shift in random.normal(size=(5, 2, 3)):
            turn = Rotation.from_rotvec(10 * axis / np.linalg.norm(axis), degrees=True)
            start = pose(turn, 0.005 * shift / np.linalg.norm(shift)) @ truth
            found = icp(scans[source], scans[target], initial=start)
            trials.append(errors(found.T_target_source, truth, scans[source]))
        away = pose(Rotation.random(rng=random), random.normal(size=3))
        aligned = align(scans[source] @ away[:3, :3].T + away[:3, 3], scans[target], scale=False)
        cells = np.max(trials, axis=0), errors(aligned.T_target_source @ away, truth, scans[source])
        text = " | ".join(f"{degrees:.2f}°, {distance:.2f} mm" for degrees, distance in cells)
        print(f"| {source} onto {target} | {found.overlap:.0%} | {text} |")
