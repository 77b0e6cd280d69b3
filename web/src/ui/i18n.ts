/** Pairs English text with its Simplified Chinese, and returns a function that picks one for a language tag. */
export function translations<Text>(english: Text, chinese: NoInfer<Text>): (locale: string) => Text {
  return (locale) => (/^zh\b/i.test(locale) ? chinese : english);
}
