//! Draws a turned, partly covered bracket, and finds it from its outline.

use std::f64::consts::PI;

use lineament::Cancel;
use lineament::image::ImageView;
use lineament::matching::{Method, Model, PoseRange, Search, find_in_image};

const CORNERS: [[f64; 2]; 6] =
    [[0.0, 0.0], [120.0, 0.0], [120.0, 30.0], [40.0, 30.0], [40.0, 80.0], [0.0, 80.0]];

fn main() -> lineament::Result<()> {
    let (width, height) = (320, 240);
    let (sin, cos) = 30f64.to_radians().sin_cos();
    let shade = |index: usize| {
        let (x, y) = ((index % width) as f64 - 140.0, (index / width) as f64 - 60.0);
        let (u, v) = (cos * x + sin * y, cos * y - sin * x);
        let inside = u > 0.0 && v > 0.0 && (u < 120.0 && v < 30.0 || u < 40.0 && v < 80.0);
        let covered = x > 80.0;
        if covered {
            120
        } else if inside {
            220
        } else {
            30
        }
    };
    let pixels: Vec<u8> = (0..width * height).map(shade).collect();

    let side = |k: usize| {
        let ([x1, y1], [x2, y2]) = (CORNERS[k], CORNERS[(k + 1) % CORNERS.len()]);
        [x1, y1, x2, y2]
    };
    let model = Model::from_segments(&(0..CORNERS.len()).map(side).collect::<Vec<_>>())?;
    let search = Search {
        method: Method::Edges,
        range: PoseRange { angles: [-PI, PI], scales: [0.8, 1.25] },
        min_score: None,
        mirror: false,
        max_matches: 1,
        time_limit: None,
    };
    let image = ImageView::new(&pixels, width, height, 1)?;
    for found in find_in_image(&[&model], image, &search, &Cancel::default())?.matches {
        let [[cos, _, x], [sin, _, y]] = found.transform;
        let (angle, seen) = (sin.atan2(cos).to_degrees(), 100.0 * found.coverage);
        println!("at ({x:.1}, {y:.1}), turned {angle:.1}° clockwise, {seen:.0}% seen");
    }
    Ok(())
}
