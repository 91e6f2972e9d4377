// What the address holds after "#", so that a link or the Back button restores a view.

export function readPlace() {
    return new URLSearchParams(location.hash.slice(1));
}

/** @param {Record<string, string>} entries */
export function linkTo(entries) {
    return `#${new URLSearchParams(entries)}`;
}

/**
 * Changes the address without a step in the history.
 * @param {Record<string, string | number | false | null | undefined>} entries an empty one goes
 */
export function amendPlace(entries) {
    const place = readPlace();
    for (const [name, value] of Object.entries(entries)) {
        if (value || value === 0) {
            place.set(name, String(value));
        } else {
            place.delete(name);
        }
    }
    if (String(place) !== String(readPlace())) {
        history.replaceState(null, "", `#${place}`);
    }
}
