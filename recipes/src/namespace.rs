//! Where each recipe keeps its keys.

use respire::Key;

pub(crate) const DEFAULT_PREFIX: &str = "respire";

/// `prefix:kind:v1`. The name follows as a part, or as a tag if its keys must share a slot.
pub(crate) fn namespace(prefix: &str, kind: &str) -> Key {
    Key::new(prefix).part(kind).version(1)
}
