//! A JSON object whose members can be changed while all the others keep their exact bytes.

use std::{borrow::Cow, fmt};

use serde::{
    Deserialize, Deserializer,
    de::{MapAccess, Visitor},
};
use serde_json::value::RawValue;

use crate::store::json::Text;

#[derive(Debug, Default)]
pub struct Object<'a> {
    members: Vec<(Cow<'a, str>, Value<'a>)>,
    edited: bool,
}

#[derive(Debug)]
enum Value<'a> {
    Raw(Cow<'a, str>),
    Object(Object<'a>),
    List(Vec<Object<'a>>),
}

/// With `EAGER`, the members that hold nearly all of a row are opened in the same pass.
struct Parsed<'a, const EAGER: bool>(Object<'a>);

impl<'de, const EAGER: bool> Deserialize<'de> for Parsed<'de, EAGER> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        struct Members<const EAGER: bool>;
        impl<'de, const EAGER: bool> Visitor<'de> for Members<EAGER> {
            type Value = Object<'de>;

            fn expecting(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                out.write_str("an object")
            }

            fn visit_map<A: MapAccess<'de>>(self, mut map: A) -> Result<Self::Value, A::Error> {
                let mut members = Vec::with_capacity(8);
                while let Some(Text(key)) = map.next_key()? {
                    let value = if EAGER && matches!(&*key, "data" | "message") {
                        Value::Object(map.next_value::<Parsed<true>>()?.0)
                    } else {
                        Value::Raw(map.next_value::<&RawValue>()?.get().into())
                    };
                    members.push((key, value));
                }
                Ok(Object { members, edited: false })
            }
        }
        deserializer.deserialize_map(Members::<EAGER>).map(Self)
    }
}

impl<'a> Object<'a> {
    pub fn parse(json: &'a str) -> Option<Self> {
        let eager = serde_json::from_str::<Parsed<true>>(json).map(|it| it.0);
        eager.or_else(|_| serde_json::from_str::<Parsed<false>>(json).map(|it| it.0)).ok()
    }

    /// Of two members with one key, the last counts, as it does for DSH.
    fn position(&self, key: &str) -> Option<usize> {
        self.members.iter().rposition(|member| member.0 == key)
    }

    pub fn has(&self, key: &str) -> bool {
        self.position(key).is_some()
    }

    pub fn keys(&self) -> impl Iterator<Item = &str> {
        self.members.iter().map(|member| &*member.0)
    }

    /// The JSON of a member that has not been opened.
    pub fn raw(&self, key: &str) -> Option<&str> {
        match &self.members[self.position(key)?].1 {
            Value::Raw(json) => Some(json),
            _ => None,
        }
    }

    pub fn get<'s, T: Deserialize<'s>>(&'s self, key: &str) -> Option<T> {
        serde_json::from_str(self.raw(key)?).ok()
    }

    pub fn number(&self, key: &str) -> Option<u64> {
        self.raw(key)?.parse().ok()
    }

    /// Empty where the member is missing or no string.
    pub fn text(&self, key: &str) -> Text<'_> {
        self.get(key).unwrap_or_default()
    }

    pub fn is_list(&self, key: &str) -> bool {
        self.position(key).is_some_and(|at| match &self.members[at].1 {
            Value::Raw(json) => json.starts_with('['),
            opened => matches!(opened, Value::List(_)),
        })
    }

    pub fn child(&mut self, key: &str) -> Option<&mut Self> {
        let at = self.position(key)?;
        let value = &mut self.members[at].1;
        if let Value::Raw(Cow::Borrowed(json)) = value {
            *value = Value::Object(Self::parse(json)?);
        }
        if let Value::Object(object) = value { Some(object) } else { None }
    }

    /// A list whose items are all objects.
    pub fn list(&mut self, key: &str) -> Option<&mut Vec<Self>> {
        let at = self.position(key)?;
        let value = &mut self.members[at].1;
        if let Value::Raw(Cow::Borrowed(json)) = value {
            let items: Vec<Parsed<false>> = serde_json::from_str(json).ok()?;
            *value = Value::List(items.into_iter().map(|item| item.0).collect());
        }
        if let Value::List(items) = value { Some(items) } else { None }
    }

    /// Keeps some items of a list, and gives how many are left.
    pub fn retain_in(&mut self, key: &str, keep: impl FnMut(&mut Self) -> bool) -> usize {
        let Some(items) = self.list(key) else { return 0 };
        let before = items.len();
        items.retain_mut(keep);
        let left = items.len();
        self.edited |= left < before;
        left
    }

    /// True if that changed anything.
    pub fn set(&mut self, key: &'static str, value: impl Into<serde_json::Value>) -> bool {
        let value = value.into();
        let same = match value.as_u64() {
            Some(number) => self.number(key) == Some(number),
            None => self.get::<serde_json::Value>(key).as_ref() == Some(&value),
        };
        if !same {
            let json = Value::Raw(value.to_string().into());
            match self.position(key) {
                Some(at) => self.members[at].1 = json,
                None => self.members.push((key.into(), json)),
            }
            self.edited = true;
        }
        !same
    }

    /// True if that removed anything.
    pub fn retain(&mut self, keep: impl Fn(&str) -> bool) -> bool {
        let before = self.members.len();
        self.members.retain(|member| keep(&member.0));
        self.edited |= self.members.len() < before;
        self.members.len() < before
    }

    pub fn remove(&mut self, key: &str) -> bool {
        self.retain(|other| other != key)
    }

    pub fn is_edited(&self) -> bool {
        self.edited
            || self.members.iter().any(|member| match &member.1 {
                Value::Raw(_) => false,
                Value::Object(object) => object.is_edited(),
                Value::List(items) => items.iter().any(Self::is_edited),
            })
    }

    pub fn write(&self, out: &mut String) {
        out.push('{');
        for (index, (key, value)) in self.members.iter().enumerate() {
            out.extend((index > 0).then_some(','));
            match key {
                // A key that could be borrowed has nothing to escape.
                Cow::Borrowed(key) => out.extend(["\"", key, "\""]),
                Cow::Owned(key) => out.push_str(&serde_json::Value::from(&**key).to_string()),
            }
            out.push(':');
            match value {
                Value::Raw(json) => out.push_str(json),
                Value::Object(object) => object.write(out),
                Value::List(items) => {
                    out.push('[');
                    for (index, item) in items.iter().enumerate() {
                        out.extend((index > 0).then_some(','));
                        item.write(out);
                    }
                    out.push(']');
                }
            }
        }
        out.push('}');
    }

    pub fn json(&self) -> String {
        let mut json = String::new();
        self.write(&mut json);
        json
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_edit_leaves_every_other_value_as_it_was_spelled() {
        let mut row = Object::parse(r#"{"z":1.50,"seq":3,"data":{"b":"\u00e9","l":[{"id":""}]}}"#).unwrap();
        assert!(!row.set("seq", 3) && !row.is_edited());
        row.child("data").unwrap().list("l").unwrap()[0].set("id", "x");
        assert!(row.is_edited());
        assert_eq!(row.json(), r#"{"z":1.50,"seq":3,"data":{"b":"\u00e9","l":[{"id":"x"}]}}"#);
    }
}
