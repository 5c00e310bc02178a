/** Which text in a terminal is a link, and opening one. */

const CHARACTER = /[^\s"'`<>()[\]{}|\\^]/.source;
const BRACKETED = `\\(${CHARACTER}*\\)|\\[${CHARACTER}*\\]`;

/** Brackets belong to a link only in pairs, and punctuation at its end belongs to the sentence. */
export const LINK = new RegExp(`https?://(?:${CHARACTER}|${BRACKETED}|'(?=\\w))+(?<![.,:;!?*])`, "i");

export function openLink(_event: MouseEvent, link: string): void {
  if (/^https?:\/\//i.test(link)) open(link, "_blank", "noopener,noreferrer");
}
