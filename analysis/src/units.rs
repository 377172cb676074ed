//! Numbers as people read them: three significant digits and a unit.

/// Such as `12,345`.
pub fn count(count: impl Into<u128>) -> String {
    let digits = count.into().to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// Such as `1 rank` and `4 ranks`.
pub fn plural(number: u64, noun: &str) -> String {
    format!("{} {noun}{}", count(number), if number == 1 { "" } else { "s" })
}

/// Such as `512 B` and `1.50 MiB`.
pub fn bytes(bytes: u64) -> String {
    if bytes < 1024 {
        return format!("{bytes} B");
    }
    scaled(bytes as f64 / 1024.0, 1024.0, &["KiB", "MiB", "GiB", "TiB", "PiB", "EiB"])
}

/// Such as `250 ns` and `1.20 s`.
pub fn seconds(seconds: f64) -> String {
    match seconds {
        ..0.5e-9 => "0 s".to_owned(),
        ..999.5 => scaled(seconds * 1e9, 1000.0, &["ns", "us", "ms", "s"]),
        _ => format!("{} s", count(seconds.round() as u64)),
    }
}

/// A share from 0 to 1, such as `43%` and `0.4%`.
pub fn percent(share: f64) -> String {
    match share * 100.0 {
        percent if percent.is_nan() || percent <= 0.0 => "0%".to_owned(),
        ..0.05 => "<0.1%".to_owned(),
        percent @ (..9.95 | 99.5..99.95) => format!("{percent:.1}%"),
        percent => format!("{percent:.0}%"),
    }
}

fn scaled(value: f64, step: f64, units: &[&str]) -> String {
    if value >= step - 0.5 && units.len() > 1 {
        return scaled(value / step, step, &units[1..]);
    }
    let decimals = usize::from(value < 9.995) + usize::from(value < 99.95);
    format!("{value:.decimals$} {}", units[0])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_moves_on_to_the_next_unit() {
        assert_eq!([0u64, 999, 1_234_567].map(count), ["0", "999", "1,234,567"]);
        let sizes = [1023, 1024, 409_600, (1 << 20) - 1, u64::MAX].map(bytes);
        assert_eq!(sizes, ["1023 B", "1.00 KiB", "400 KiB", "1.00 MiB", "16.0 EiB"]);
        let times = [0.0, 25e-9, 0.0009996, 12.34, 86_400.0].map(seconds);
        assert_eq!(times, ["0 s", "25.0 ns", "1.00 ms", "12.3 s", "86,400 s"]);
        let shares = [0.0, 1e-5, 0.004, 0.43, 0.997, 1.0].map(percent);
        assert_eq!(shares, ["0%", "<0.1%", "0.4%", "43%", "99.7%", "100%"]);
    }
}
