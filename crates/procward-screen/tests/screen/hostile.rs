//! Bad input neither panics nor grows anything past its stated bound.

use fastrand::Rng;
use procward_screen::{DetachKey, PlainText, QueryFilter, Screen, Undo};

use crate::streams::{seeds, stream};
use crate::{feed, screen, size};

#[test]
fn random_input_at_any_size() {
    for seed in seeds(60) {
        let mut rng = Rng::with_seed(seed);
        let any_size =
            |rng: &mut Rng| [0; 2].map(|_| rng.choice([1, 1, 2, 3, 7, 80, 1000]).unwrap());
        let mut screen = screen(80, 24, "");
        let (mut filter, mut undo, mut plain) = (QueryFilter::new(), Undo::new(), PlainText::new());
        let mut text = Vec::new();
        for _ in 0..6 {
            let [cols, rows] = any_size(&mut rng);
            screen.resize(size(cols, rows));
            let mut input = stream(&mut rng, 200);
            let at = rng.usize(..input.len());
            input.splice(at..at, (0..rng.usize(..500)).map(|_| rng.u8(..)));
            feed(&mut screen, &input);
            filter.filter(&screen.restore(), &mut Vec::new());
            undo.track(&input);
            plain.push(&input, &mut text);
            DetachKey::default().find(&input);
            assert!(screen.cursor().col < cols && screen.cursor().row < rows, "seed {seed}");
            assert_eq!(screen.lines().len(), usize::from(rows), "seed {seed}");
        }
        let text = String::from_utf8(text).unwrap();
        assert!(!text.replace(['\n', '\t'], "").contains(char::is_control), "seed {seed}");
    }
}

/// `Debug` prints all that a value holds, so its length follows its memory.
fn weight(value: &impl std::fmt::Debug) -> usize {
    format!("{value:?}").len()
}

#[test]
fn floods_reach_a_ceiling() {
    let floods: [(&str, &dyn Fn(usize) -> String); 10] = [
        ("", &|_| "one endless line ".into()),
        ("\x1b]2;", &|_| "unterminated".into()),
        ("\x1bP", &|_| "unterminated".into()),
        ("\x1b_", &|_| "unterminated".into()),
        ("\x1b[", &|_| "1;2;3;4;".into()),
        ("a", &|_| "\u{301}".into()),
        ("", &|n| format!("\x1b]2;{n:06}\x07\x1b[22t\x1b[>1u")),
        ("", &|n| format!("\r\x1b]8;;{n:06}\x07x")),
        ("", &|n| format!("\x1b]4;{n};red\x07\x1bH ")),
        ("", &|_| "x\x1b[65535b\x1b[65535@\x1b[65535L\x1b[65535S".into()),
    ];
    for (start, piece) in floods {
        let mut all = (screen(20, 4, ""), QueryFilter::new(), Undo::new(), PlainText::new());
        let mut heaviest = 0;
        for round in 0..40 {
            let pieces = (round * 1000..(round + 1) * 1000).map(piece).collect::<String>();
            let input = format!("{}{pieces}", if round == 0 { start } else { "" });
            feed(&mut all.0, &input);
            all.1.filter(input.as_bytes(), &mut Vec::new());
            all.2.track(input.as_bytes());
            all.3.push(input.as_bytes(), &mut Vec::new());
            heaviest = heaviest.max(weight(&all));
        }
        assert!(heaviest < 120_000, "{heaviest} after {start:?} {:?}", piece(0));
    }
}

#[test]
fn history_is_capped_in_bytes() {
    let mut screen = Screen::new(size(4, 1), usize::MAX);
    let row = format!("\x1b]8;;{}\x07x\r\n", "u".repeat(3900));
    (0..2500).for_each(|_| drop(feed(&mut screen, &row)));
    let bytes = screen.restore().len();
    assert!((8_000_000..8_500_000).contains(&bytes), "{bytes}");
}

#[test]
fn links_cannot_blow_up_a_restore() {
    let links = ["a", "b"].map(|name| format!("\x1b]8;;{}\x07x", name.repeat(3900))).concat();
    let bytes = screen(200, 1, links.repeat(100)).restore().len();
    assert!(bytes < 24_000, "{bytes}");
}

#[test]
fn combining_characters_are_capped() {
    assert_eq!(
        screen(5, 1, format!("a{}b", "\u{301}".repeat(999))).lines(),
        [format!("a{}b", "\u{301}".repeat(16))]
    );
}
