//! Random input to the binlog's parsers ends in a value or an error.

use super::alter::Alteration;
use super::definition::{Declared, Definition};
use super::json::Json;
use super::statement::Statement;
use super::tokens::{Tokens, tokenize};
use super::values::{Layout, Printer};
use crate::wire::Cursor;

/// Mostly small ones, which pass for types, lengths and offsets.
fn bytes(random: &mut fastrand::Rng) -> Vec<u8> {
    let byte = |_| *[0, 0, random.u8(..16), random.u8(..16), random.u8(..), 255].get(random.usize(..6)).unwrap();
    (0..40).map(byte).collect()
}

fn column(name: &str, kind: &str) -> Declared {
    Declared::parse(name, &mut Tokens(&tokenize(kind, true).collect::<Vec<_>>())).unwrap()
}

#[test]
fn any_bytes_are_a_value_or_an_error() {
    let (mut random, mut printed) = (fastrand::Rng::with_seed(1), 0);
    let columns = ["int", "int unsigned", "bit(1)", "binary(9)", "enum('a', 'b')"].map(|kind| column("c", kind));
    for _ in 0..200_000 {
        let (kind, data) = (random.u8(..40).wrapping_sub(15), bytes(&mut random));
        let mut cursor = Cursor(&data);
        let Ok(layout) = Layout::read(kind, &mut cursor) else { continue };
        let printer = Printer::new(layout, random.choice(&columns).unwrap(), random.bool());
        let outcome = layout.take(&mut cursor).and_then(|value| printer.print(value, &mut Vec::new()));
        printed += usize::from(outcome.is_ok());
        if let Ok(json) = Json::parse(&data) {
            json.print(false, &mut Vec::new());
            json.patch(&bytes(&mut random)).ok();
        }
    }
    assert!(printed > 50_000, "{printed}");
}

#[test]
fn json_whose_offsets_repeat_is_refused() {
    // Both items of each array are the next array.
    let level = [2, 0, 0, 0, 2, 10, 0, 2, 10, 0];
    assert!(Json::parse(&[&[2][..], &level.repeat(60), &[0; 4]].concat()).is_err());
}

#[test]
fn any_words_alter_a_table_or_give_a_reason() {
    let words = "add|add column|drop|drop column|modify|change|rename column|to|after|first|a|b|c|`a`|`|'x'|'|int|bit(1)|\
        decimal(70,300)|decimal(4294967295,1)|varchar(4294967295)|enum('x')|enum()|time(9)|text|not null|null|default|-|1|\
        character set|gbk|convert to|(|)|,|,|/*|*/|/*!80000|--|\\|中|as|primary key|b'1'|0x|.";
    let (words, mut random, mut altered) = (words.split('|').collect::<Vec<_>>(), fastrand::Rng::with_seed(2), 0);
    let columns = vec![column("a", "int"), column("b", "decimal(5,2)")];
    let old = Definition { columns, charset: "utf8mb4".into(), key: vec!["a".into()] };
    for _ in 0..30_000 {
        let start = random.choice(["", "add c", "modify b", "change b c", "add c int"]).unwrap();
        let rest: Vec<&str> = (0..random.usize(..7)).map(|_| *random.choice(&words).unwrap()).collect();
        let tokens: Vec<_> = tokenize(&format!("alter table t {start} {}", rest.join(" ")), random.bool()).collect();
        if let Statement::Alter(_, actions) = Statement::read(Tokens(&tokens), "d")
            && let Ok(alteration) = Alteration::apply(&old, actions, random.bool())
        {
            let described: Vec<_> = alteration.new.columns.iter().map(Declared::column).collect();
            assert_eq!(described.len(), alteration.origins.len());
            altered += 1;
        }
    }
    assert!(altered > 1000, "{altered}");
}
