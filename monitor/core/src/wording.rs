//! Small turns of phrase that findings and reports share.

/// "1 effect", "2 effects".
pub fn count(number: u64, one: &str, many: &str) -> String {
    format!("{number} {}", if number == 1 { one } else { many })
}
