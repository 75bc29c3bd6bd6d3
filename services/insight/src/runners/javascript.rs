//! The runners that a `package.json` names.

use super::{Runner, Runners, Style};

/// What the file says, and the program. The first that fits is taken.
const UNIT: [(&str, &str); 5] = [
    ("\"vitest", "npx vitest run"),
    ("\"jest", "npx jest"),
    ("\"mocha", "npx mocha"),
    ("node --test", "node --test"),
    ("\"@playwright/test", "npx playwright test"),
];
const END_TO_END: [(&str, &str); 1] = [("\"@playwright/test", "npx playwright test")];

impl Runners {
    pub(super) fn javascript(&self, path: &str) -> Option<Runner> {
        // Cypress has a command of its own, and no other runner can load its files.
        if path.contains(".cy.") || path.contains("cypress/") {
            return None;
        }
        let end_to_end = END_TO_END.iter().filter(|_| path.contains("e2e") || path.contains("playwright"));
        self.around(path, "package.json").find_map(|(folder, text)| {
            let (_, program) = end_to_end.clone().chain(&UNIT).find(|(sign, _)| text.contains(sign))?;
            Some(Runner::new(folder, program, Style::Paths))
        })
    }
}
