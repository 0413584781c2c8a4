//! The methods and paths that an upstream allows.

use std::fmt;

use percent_encoding::percent_decode_str;
use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use wildmatch::WildMatch;

const METHODS: &[&str] = &["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"];

/// Such as `GET|POST /logs-*/_search`. `*` stays within a segment, and a last `**` is any path.
#[derive(Clone, Serialize, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
pub struct Route {
    methods: Vec<String>,
    pattern: Vec<String>,
}

impl TryFrom<String> for Route {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let fault = |cause: &str| format!("`{text}` is not a route: {cause}");
        let words: Vec<&str> = text.split_whitespace().collect();
        let (methods, path) = match words[..] {
            [methods, path] if path.starts_with('/') => (methods.to_uppercase(), path),
            _ => return Err(fault("write a method and a path, such as `GET /api/*`")),
        };
        if !methods.split('|').all(|method| METHODS.contains(&method)) {
            return Err(fault(&format!("use {}, joined by `|`", METHODS.join(", "))));
        }
        if path.contains('?') {
            return Err(fault("it cannot limit the query"));
        }
        let pattern = segments(path).map_err(|cause| fault(&cause))?;
        let inner = pattern.strip_suffix(&["**".to_owned()]).unwrap_or(&pattern);
        if inner.iter().any(|segment| segment.contains("**")) {
            return Err(fault("`**` can only be the whole last segment"));
        }
        let methods = methods.split('|').map(str::to_owned).collect();
        Ok(Self { methods, pattern })
    }
}

impl Route {
    /// Its path, if it allows `GET` and has no wildcard.
    pub fn plain_get(&self) -> Option<String> {
        let path = format!("/{}", self.pattern.join("/"));
        (self.admits("GET", &self.pattern) && !path.contains('*')).then_some(path)
    }

    pub fn admits(&self, method: &str, path: &[String]) -> bool {
        let (pattern, is_open) = match self.pattern.split_last() {
            Some((last, before)) if last == "**" => (before, true),
            _ => (&self.pattern[..], false),
        };
        // In Elasticsearch, `logs-a,payroll` is two indices.
        let fits = |(glob, segment): (&String, &String)| {
            glob == segment
                || segment
                    .split(',')
                    .all(|part| WildMatch::new(glob).matches(part))
        };
        let is_listed = |wanted: &str| self.methods.iter().any(|listed| listed == wanted);
        (is_listed(method) || (method == "HEAD" && is_listed("GET")))
            && (path.len() == pattern.len() || (is_open && path.len() > pattern.len()))
            && pattern.iter().zip(path).all(fits)
    }
}

impl fmt::Display for Route {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (methods, path) = (self.methods.join("|"), self.pattern.join("/"));
        write!(formatter, "{methods} /{path}")
    }
}

/// A path's decoded segments, unless servers could disagree about what they are.
pub fn segments(path: &str) -> Result<Vec<String>, String> {
    let is_special = |letter: char| letter.is_control() || r"/\;%?#".contains(letter);
    let decode = |segment: &str| {
        let text = percent_decode_str(segment).decode_utf8().ok()?;
        let is_plain = !matches!(text.trim(), "" | "." | "..") && !text.contains(is_special);
        is_plain.then(|| text.into_owned())
    };
    let segments = path.trim_prefix('/').split_terminator('/');
    segments.map(decode).collect::<Option<_>>().ok_or_else(|| {
        r"a path may hold no `.`, `..` or empty segment, no `\` or `;`, and no encoded `/`, `%`, `?` or `#`".to_owned()
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_route_admits_what_it_names_and_no_other_spelling() {
        for (route, request, expected) in [
            ("GET /", "GET ", true),
            ("GET /", "GET /a", false),
            ("get /a/", "HEAD /a", true),
            ("GET /a", "POST /a", false),
            ("GET|POST /logs-*/_search", "POST /logs-1/_search/", true),
            ("POST /logs-*/_search", "POST /logs-*/_search", true),
            ("POST /logs-*/_search", "POST /logs-1,logs-2/_search", true),
            ("POST /logs-*/_search", "POST /logs-1,pay/_search", false),
            ("POST /logs-*/_search", "POST /logs-1%2Cpay/_search", false),
            ("POST /logs-*/_search", "POST /*/_search", false),
            ("POST /logs-*/_search", "POST /logs-1/_doc/_search", false),
            ("POST /logs-*/_search", "POST /logs-1#/_search", false),
            ("GET /api/**", "GET /api", true),
            ("GET /api/**", "GET /api/caf%C3%A9/b", true),
            ("GET /api/**", "GET /apis", false),
            ("GET /api/**", "GET /api/../admin", false),
            ("GET /api/**", "GET /api/%2e%2E/admin", false),
            ("GET /api/**", "GET /api/%252e%252e/admin", false),
            ("GET /api/**", "GET /api/..;/admin", false),
            ("GET /api/**", "GET /api/..%2Fadmin", false),
            ("GET /api/**", r"GET /api/..\admin", false),
            ("GET /api/**", "GET /api//a", false),
        ] {
            let (method, path) = request.split_once(' ').unwrap();
            let route = Route::try_from(route.to_owned()).unwrap();
            let admitted = segments(path).is_ok_and(|path| route.admits(method, &path));
            assert_eq!(admitted, expected, "{route}: {request}");
        }
    }

    #[test]
    fn a_route_that_would_not_mean_what_it_says_is_refused() {
        for route in ["/a", "GET a", "* /a", "GET /a?b=1", "GET /**/a", "GET /a**"] {
            assert!(Route::try_from(route.to_owned()).is_err(), "{route}");
        }
    }
}
