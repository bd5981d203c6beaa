//! `${NAME}` and `${NAME:-DEFAULT}`, in any value. `$${` stands for `${`.
//!
//! A variable's value is never read as YAML, and `$` alone means nothing, as patterns and SQL use it.

use std::env::{self, VarError};

pub(super) fn expand(text: &str) -> Result<String, String> {
    expand_from(text, |name| env::var(name))
}

/// The name, if the text is one variable without a default.
pub(super) fn sole(text: &str) -> Option<&str> {
    text.strip_prefix("${")?
        .strip_suffix('}')
        .filter(|name| is_name(name))
}

fn is_name(name: &str) -> bool {
    name.starts_with(|c: char| !c.is_ascii_digit())
        && name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_')
}

pub(super) fn unset(name: &str) -> String {
    format!(
        "the variable {name} is not set; set it, or give a default, as in `${{{name}:-DEFAULT}}`"
    )
}

fn expand_from(
    mut text: &str,
    variable: impl Fn(&str) -> Result<String, VarError>,
) -> Result<String, String> {
    let mut expanded = String::new();
    while let Some((before, rest)) = text.split_once("${") {
        if let Some(before) = before.strip_suffix('$') {
            (expanded, text) = (expanded + before + "${", rest);
            continue;
        }
        let malformed =
            "a variable is `${NAME}` or `${NAME:-DEFAULT}`; write `$${` for `${` itself";
        let (inside, rest) = rest
            .split_once('}')
            .filter(|(inside, _)| !inside.contains("${"))
            .ok_or(malformed)?;
        let (name, default) = inside
            .split_once(":-")
            .map_or((inside, None), |(a, b)| (a, Some(b)));
        if !is_name(name) {
            return Err(malformed.into());
        }
        let value = match (variable(name), default) {
            (Err(VarError::NotUnicode(_)), _) => {
                return Err(format!("the variable {name} is not UTF-8"));
            }
            (Ok(value), _) if !value.is_empty() => value,
            (_, Some(default)) => default.into(),
            // It is what a mistake in a script gives, and `${DIR}/out` would be in the root.
            (Ok(_), None) => {
                return Err(format!(
                    "the variable {name} is empty; if it may be, write `${{{name}:-}}`"
                ));
            }
            (Err(_), None) => return Err(unset(name)),
        };
        (expanded, text) = (expanded + before + &value, rest);
    }
    Ok(expanded + text)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn expand(text: &str) -> Result<String, String> {
        expand_from(text, |name| match name {
            "A" => Ok("${B}: #".into()),
            "EMPTY" => Ok(String::new()),
            _ => Err(VarError::NotPresent),
        })
    }

    #[test]
    fn a_value_is_put_in_as_it_is() {
        assert_eq!(expand("${A}/${B:-b:-c}${EMPTY:-}").unwrap(), "${B}: #/b:-c");
        assert_eq!(expand("^a$ $1 $$ $A $${A}").unwrap(), "^a$ $1 $$ $A ${A}");
    }

    #[test]
    fn what_is_unset_empty_or_malformed_is_an_error() {
        assert!(
            expand("${B}")
                .unwrap_err()
                .starts_with("the variable B is not set")
        );
        assert!(
            expand("${EMPTY}")
                .unwrap_err()
                .starts_with("the variable EMPTY is empty")
        );
        for text in ["${A", "${}", "${1}", "${A-b}", "${B:-${A}}"] {
            assert!(expand(text).unwrap_err().starts_with("a variable is"));
        }
    }
}
