//! A stream gives the same frames wherever it is cut, and each survives being encoded again.
#![no_main]

use procward_core::wire::Frame;

const LONGEST: usize = 256;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let [cut, stream @ ..] = input else { return };
    let whole = read([stream].into_iter());
    assert_eq!(read(stream.chunks(usize::from(*cut) + 1)), whole);
    for frame in whole.into_iter().flatten() {
        let mut wire = Vec::new();
        frame.encode(&mut wire);
        assert_eq!(read([&wire[..]].into_iter()), [Some(frame)]);
    }
});

/// The frames, and `None` for the error that ends the stream.
fn read<'a>(pieces: impl Iterator<Item = &'a [u8]>) -> Vec<Option<Frame>> {
    let (mut buffer, mut frames) = (Vec::new(), Vec::new());
    for piece in pieces {
        buffer.extend(piece);
        while let Some(taken) = Frame::take(&mut buffer, LONGEST).transpose() {
            frames.push(taken.ok());
            if frames.ends_with(&[None]) {
                return frames;
            }
        }
        assert!(buffer.len() < LONGEST + 5, "more than one frame is held back");
    }
    frames
}
