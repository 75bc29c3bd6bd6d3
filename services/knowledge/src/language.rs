//! Messages for people, in English or Russian. Keys, statuses and errors are always English.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Language {
    #[default]
    English,
    Russian,
}

impl Language {
    /// None for `auto`.
    pub fn named(name: &str) -> Option<Language> {
        match name.trim().to_lowercase().get(..2)? {
            "en" => Some(Language::English),
            "ru" => Some(Language::Russian),
            _ => None,
        }
    }

    pub fn code(self) -> &'static str {
        if self == Language::Russian { "ru" } else { "en" }
    }
}

/// Formats one of two texts, which share their arguments.
macro_rules! say {
    ($language:expr, $english:literal, $russian:literal $(, $argument:expr)* $(,)?) => {
        match $language {
            $crate::language::Language::English => std::fmt::format(format_args!($english $(, $argument)*)),
            $crate::language::Language::Russian => std::fmt::format(format_args!($russian $(, $argument)*)),
        }
    };
}
