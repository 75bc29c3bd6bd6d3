# The pages are tested in Chromium or Chrome. CHROMIUM names one that is somewhere unusual.
find_browser() {
    command -v chromium || command -v google-chrome || command -v chromium-browser ||
        command -v "/Applications/Chromium.app/Contents/MacOS/Chromium" ||
        command -v "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome"
}

node_packages playwright-core@1
[ -n "${CHROMIUM:-}" ] || find_browser >/dev/null || system_package chromium chromium chromium ||
    echo "No Chromium could be installed, so the pages' browser test will fail. Install one, or set CHROMIUM." >&2
export CHROMIUM="${CHROMIUM:-$(find_browser)}" NODE_PATH="$SIGHTLINE_TOOLS/node/node_modules"
