use std::f64::consts::{PI, TAU};

use criterion::Criterion;
use lineament::Cancel;
use lineament::image::{Image, ImageView};
use lineament::matching::{
    Method, Model, PoseRange, Search, find_in_image, find_in_segments, graph, line_segments,
};

use crate::image::scene;

const SEARCH: Search = Search {
    method: Method::Edges,
    range: PoseRange { angles: [-PI, PI], scales: [0.8, 1.25] },
    min_score: None,
    mirror: false,
    max_matches: usize::MAX,
    time_limit: None,
};

/// An outline of 20 sides, and a scene of 14 of them among `clutter` segments at one density.
fn outline_and_scene(clutter: usize) -> [Vec<[f64; 4]>; 2] {
    let mut random = fastrand::Rng::with_seed(0);
    let corners: Vec<_> = (0..20)
        .map(|index| {
            let (radius, angle) = (75.0 + 75.0 * random.f64(), f64::from(index) * TAU / 20.0);
            [200.0 + radius * angle.cos(), 200.0 + radius * angle.sin()]
        })
        .collect();
    let side = |index: usize| {
        let ([x1, y1], [x2, y2]) = (corners[index], corners[(index + 1) % 20]);
        [x1, y1, x2, y2]
    };
    let extent = 32.0 * (clutter as f64).sqrt();
    let stray = |_| {
        let [x, y, dx, dy] = [(); 4].map(|()| random.f64());
        [x * extent, y * extent, x * extent + 120.0 * dx - 60.0, y * extent + 120.0 * dy - 60.0]
    };
    [(0..20).map(side).collect(), (0..14).map(side).chain((0..clutter).map(stray)).collect()]
}

pub fn bench(criterion: &mut Criterion) {
    let (cancel, image, large) = (&Cancel::default(), scene(640, 480, 3), scene(1920, 1080, 1));
    criterion.bench_function("matching/line segments 1080p", |b| {
        b.iter(|| line_segments(large.view(), None, 8.0, cancel))
    });

    let channels = image.view().channels();
    let rows = (150..310).flat_map(|y| &image.view().row(y)[200 * channels..380 * channels]);
    let patch: Vec<u8> = rows.copied().collect();
    let template = ImageView::new(&patch, 180, 160, channels).unwrap();
    let mut mask = Image::zeros(180, 160, 1);
    mask.data_mut().fill(1);
    let build = || Model::from_image(template, mask.view(), cancel).unwrap();
    criterion.bench_function("matching/model 180×160", |b| b.iter(build));
    let model = build();
    criterion.bench_function("matching/find 640×480", |b| {
        b.iter(|| find_in_image(&[&model], image.view(), &SEARCH, cancel))
    });

    for clutter in [300, 20_000] {
        let [outline, segments] = outline_and_scene(clutter);
        let model = Model::from_segments(&outline).unwrap();
        criterion.bench_function(&format!("matching/find among {clutter} segments"), |b| {
            b.iter(|| find_in_segments(&[&model], &segments, &SEARCH, cancel))
        });
    }

    let [outline, segments] = outline_and_scene(300);
    criterion.bench_function("matching/relations 314", |b| {
        b.iter(|| graph::relations(&segments, cancel))
    });
    let candidates = || graph::match_candidates(&outline, &segments, None, 20, cancel).unwrap();
    criterion.bench_function("matching/candidates 20/314", |b| b.iter(candidates));
    let partners = &candidates()[0].partners;
    criterion.bench_function("matching/loss voting 20", |b| {
        b.iter(|| graph::vote_losses(&outline, &segments, partners, None))
    });
}
