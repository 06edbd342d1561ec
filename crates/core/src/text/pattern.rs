/// Translates a Java date pattern such as `dd/MM/yyyy HH:mm:ss.SSS` to `strftime` form.
pub fn to_strftime(pattern: &str) -> Result<String, String> {
    let mut translated = String::new();
    let mut letters = pattern.chars().peekable();
    let mut quoted = false;
    while let Some(letter) = letters.next() {
        match letter {
            '\'' if letters.next_if_eq(&'\'').is_some() => translated.push('\''),
            '\'' => quoted = !quoted,
            '%' => translated += "%%",
            _ if quoted || !letter.is_ascii_alphabetic() => translated.push(letter),
            _ => {
                let count = 1 + std::iter::from_fn(|| letters.next_if_eq(&letter)).count();
                translated += &directive(letter, count).ok_or_else(|| {
                    format!(
                        "`{}` in the pattern \"{pattern}\" is not known; use yyyy, MM, dd, HH, mm, ss, SSS and XXX, and put other letters in single quotes",
                        letter.to_string().repeat(count)
                    )
                })?;
            }
        }
    }
    Ok(translated)
}

fn directive(letter: char, count: usize) -> Option<String> {
    let fixed = match (letter, count) {
        ('y' | 'u', 2) => "%y",
        ('y' | 'u', 1 | 4) => "%Y",
        ('M', 1) => "%-m",
        ('M', 2) => "%m",
        ('M', 3) => "%b",
        ('M', 4) => "%B",
        ('d', 1) => "%-d",
        ('d', 2) => "%d",
        ('E', ..=3) => "%a",
        ('E', 4) => "%A",
        ('H', 1) => "%-H",
        ('H', 2) => "%H",
        ('h', 1) => "%-I",
        ('h', 2) => "%I",
        ('a', 1) => "%p",
        ('m', 1) => "%-M",
        ('m', 2) => "%M",
        ('s', 1) => "%-S",
        ('s', 2) => "%S",
        ('S', ..=9) => return Some(format!("%{count}f")),
        ('X' | 'x', 3) => "%:z",
        ('X' | 'x' | 'Z', ..=3) => "%z",
        _ => return None,
    };
    Some(fixed.into())
}
