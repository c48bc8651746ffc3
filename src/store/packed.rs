//! Keeps a fold as its serialised bytes while it rests, which takes a quarter of the memory.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{frames::Encoding, pass::Fold};
use crate::session::Damage;

#[derive(Clone, Debug)]
pub enum Packed<F> {
    Open(Box<F>),
    Resting(Box<[u8]>),
}

impl<F: Fold> Packed<F> {
    pub fn unpack(&self) -> F {
        match self {
            Self::Open(fold) => F::clone(fold),
            Self::Resting(bytes) => postcard::from_bytes(bytes).expect("the cache's seal vouches for them"),
        }
    }

    fn pack(fold: &F) -> Box<[u8]> {
        postcard::to_stdvec(fold).expect("a fold is plain data").as_slice().into()
    }

    fn change(&mut self, change: impl FnOnce(&mut F)) {
        if matches!(self, Self::Resting(_)) {
            *self = Self::Open(Box::new(self.unpack()));
        }
        if let Self::Open(fold) = self {
            change(fold);
        }
    }
}

impl<F: Fold> Default for Packed<F> {
    fn default() -> Self {
        Self::Open(Box::default())
    }
}

impl<F: Fold> Fold for Packed<F> {
    fn rows(&mut self, bytes: &[u8], encoding: Encoding, sealed: bool) {
        self.change(|fold| fold.rows(bytes, encoding, sealed));
    }

    fn damage(&mut self, damage: Damage) {
        self.change(|fold| fold.damage(damage));
    }

    fn settle(&mut self) {
        if let Self::Open(fold) = self {
            fold.settle();
            *self = Self::Resting(Self::pack(fold));
        }
    }
}

impl<F: Fold> Serialize for Packed<F> {
    fn serialize<S: Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        match self {
            Self::Open(fold) => out.serialize_bytes(&Self::pack(fold)),
            Self::Resting(bytes) => out.serialize_bytes(bytes),
        }
    }
}

impl<'de, F> Deserialize<'de> for Packed<F> {
    fn deserialize<D: Deserializer<'de>>(bytes: D) -> Result<Self, D::Error> {
        <&[u8]>::deserialize(bytes).map(|bytes| Self::Resting(bytes.into()))
    }
}
