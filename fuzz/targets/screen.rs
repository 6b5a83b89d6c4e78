//! Any output, between any resizes, leaves a screen that can be restored.
#![no_main]

use procward_screen::{DetachKey, PlainText, QueryFilter, Screen, Size, Undo};

const HISTORY: usize = 8;

libfuzzer_sys::fuzz_target!(|input: &[u8]| {
    let mut screen = Screen::new(size(0), HISTORY);
    let (mut filter, mut undo, mut plain) = (QueryFilter::new(), Undo::new(), PlainText::new());
    let mut text = Vec::new();
    // A piece is a size and then output.
    for piece in input.split(|byte| *byte == 0xff) {
        let [code, output @ ..] = piece else { continue };
        screen.resize(size(*code));
        screen.feed(output, &mut Vec::new());
        filter.filter(output, &mut Vec::new());
        undo.track(output);
        plain.push(output, &mut text);
        DetachKey::default().find(output);
    }
    let (cursor, size) = (screen.cursor(), screen.size());
    assert!(cursor.col < size.cols() && cursor.row < size.rows());
    let text = String::from_utf8(text).unwrap();
    assert!(!text.replace(['\n', '\t'], "").contains(char::is_control));

    let mut copy = Screen::new(size, HISTORY);
    copy.feed(&screen.restore(), &mut Vec::new());
    assert_eq!((copy.lines(), copy.cursor()), (screen.lines(), cursor));
});

/// Small, so that most input meets an edge.
fn size(code: u8) -> Size {
    Size::new(u16::from(code % 16) + 1, u16::from(code / 16 % 4) + 1).unwrap()
}
