//! A time, as a model or a person writes it.

use jiff::Timestamp;

/// Reads `now`, `2h` or `now-2h` for two hours ago, a date, or RFC 3339.
pub fn unix_seconds(moment: &str, now: i64) -> Result<i64, String> {
    let moment = moment.trim();
    let ago = || {
        let length = moment.trim_start_matches("now").trim_start_matches('-');
        let length = humantime::parse_duration(length.trim_end_matches(" ago")).ok()?;
        now.checked_sub_unsigned(length.as_secs())
            .filter(|then| *then < now)
    };
    let stated = |text: &str| text.parse().map(Timestamp::as_second).ok();
    // Smaller numbers are more likely a length of time with no unit, and larger ones milliseconds.
    let is_plausible = |seconds: &i64| (100_000_000..10_000_000_000).contains(seconds);
    let found = (moment == "now")
        .then_some(now)
        .or_else(ago)
        .or_else(|| stated(moment))
        .or_else(|| stated(&format!("{moment}T00:00:00Z")))
        .or_else(|| moment.parse().ok().filter(is_plausible));
    found.ok_or_else(|| {
        let forms = "Write `now`, how long ago (15m, 2d), or a time like 2026-01-31T09:00:00Z.";
        format!("`{moment}` is not a time. {forms}")
    })
}
