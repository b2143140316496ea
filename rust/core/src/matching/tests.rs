use std::f64::consts::PI;

use proptest::prelude::*;

use super::geometry::{Point, Pose};
use super::grid::{Entry, Grid};
use super::*;
use crate::Cancel;
use crate::image::ImageView;

proptest! {
    #[test]
    fn a_grid_gives_all_that_is_near_once_even_when_it_wraps(
        points in prop::collection::vec((-1e3..1e3, -1e3..1e3), 1..60),
        cell in 0.5..300.0,
        reach in 0.0..900.0,
    ) {
        let entry = |(item, &(x, y))| Entry { at: Point::new(x, y), layer: 0, item };
        let entries: Vec<_> = (0..).zip(&points).map(entry).collect();
        let (grid, centre) = (Grid::new(&entries, 1, cell), entries[0].at);
        let mut visits = vec![0; entries.len()];
        grid.near(centre, Point::new(reach, reach), 0, |span| {
            grid.items[span].iter().for_each(|&item| visits[item as usize] += 1);
        });
        for (entry, visits) in entries.iter().zip(visits) {
            let offset = entry.at - centre;
            let is_near = offset.re.abs().max(offset.im.abs()) <= reach;
            prop_assert!(visits == 1 || (visits == 0 && !is_near));
        }
    }

    #[test]
    fn a_pose_is_recovered_from_its_points(angle in -PI..PI, scale in 0.1..10.0, shift in -1e4..1e4) {
        let truth = Pose { linear: Point::from_polar(scale, angle), centre: Point::new(shift, 3.0) };
        let points = [Point::new(0.0, 0.0), Point::new(5.0, 1.0), Point::new(-2.0, 7.0)];
        let (pose, error) = Pose::through(&points.map(|point| (point, truth.place(point))));
        prop_assert!((pose.linear - truth.linear).norm_sqr() + error < 1e-16);
    }
}

#[test]
fn an_edge_through_many_bands_is_one_segment() {
    let (width, height) = (40, 500);
    let pixels: Vec<u8> =
        (0..width * height).map(|at| if at % width < 17 { 30 } else { 200 }).collect();
    let image = ImageView::new(&pixels, width, height, 1).unwrap();
    let segments = line_segments(image, None, 8.0, &Cancel::default()).unwrap();
    assert_eq!(segments, [[16.5, 0.0, 16.5, 499.0]]);
}
