use criterion::Criterion;
use lineament::image::{Image, resize, to_grey};

/// Overlapping rectangles under mild noise: edges, corners and flat areas, as in a photograph.
pub fn scene(width: usize, height: usize, channels: usize) -> Image<u8> {
    let mut random = fastrand::Rng::with_seed(0);
    let mut image = Image::zeros(width, height, channels);
    for _ in 0..width * height / 1500 {
        let (left, top) = (random.usize(..width), random.usize(..height));
        let right = width.min(left + random.usize(8..120));
        let colour = [random.u8(..240), random.u8(..240), random.u8(..240)];
        for y in top..height.min(top + random.usize(8..120)) {
            let row = (y * width + left) * channels..(y * width + right) * channels;
            for pixel in image.data_mut()[row].chunks_mut(channels) {
                pixel.copy_from_slice(&colour[..channels]);
            }
        }
    }
    image.data_mut().iter_mut().for_each(|sample| *sample += random.u8(..8));
    image
}

pub fn bench(criterion: &mut Criterion) {
    let image = scene(1920, 1080, 3);
    criterion.bench_function("image/grey 1080p", |b| b.iter(|| to_grey(image.view())));
    criterion.bench_function("image/halve 1080p", |b| b.iter(|| resize(image.view(), 960, 540)));
}
