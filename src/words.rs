//! Sentences from `locales/`, in the language that the process chose.

/// The sentence under a key, with its `%{name}` places filled.
macro_rules! say {
    ($($arguments:tt)+) => { rust_i18n::t!($($arguments)+).into_owned() };
}

/// The sentence under `key.one` or `key.many`, with `%{n}` filled by the count.
macro_rules! count {
    ($key:literal, $n:expr $(, $($arguments:tt)+)?) => {{
        let n = $n;
        let key = if n == 1 { concat!($key, ".one") } else { concat!($key, ".many") };
        say!(key, n = n $(, $($arguments)+)?)
    }};
}

/// An [`Error`](crate::Error) with this [`Code`](crate::Code), and the sentence under `error.` for it.
macro_rules! error {
    ($code:ident $(, $($arguments:tt)+)?) => {{
        let code = $crate::Code::$code;
        $crate::Error::new(code, say!(format!("error.{code}") $(, $($arguments)+)?))
    }};
}
