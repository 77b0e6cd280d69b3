export * from "../ui/icons.js";

export const APPS = "M4.5 4.5h6v6h-6zM13.5 4.5h6v6h-6zM4.5 13.5h6v6h-6zM16.5 13.5v6M13.5 16.5h6";
export const COPY = "M9 9h11v11H9zM15 9V4H4v11h5";
export const DOWN = "M12 5v14M6 13l6 6 6-6";
export const ERASER = "m14 4 6 6-9 9H7l-3.5-3.5zM9 9l6 6M11 19h9";
export const PENCIL = "m15 5 4 4L9 19l-5 1 1-5zM13 7l4 4";
export const PLUS = "M12 5v14M5 12h14";
export const SEARCH = "M4 11a7 7 0 1 0 14 0 7 7 0 1 0-14 0M16 16l4 4";
export const SIDEBAR = "M6 5h12a2 2 0 0 1 2 2v10a2 2 0 0 1-2 2H6a2 2 0 0 1-2-2V7a2 2 0 0 1 2-2zM10 5v14";
export const SLIDERS = "M4 8h9M17 8h3M4 16h3M11 16h9M13 8a2 2 0 1 0 4 0 2 2 0 1 0-4 0M7 16a2 2 0 1 0 4 0 2 2 0 1 0-4 0";
export const SPINNER = "M12 4a8 8 0 1 1-8 8";
export const STOP = "M7 7h10v10H7z";
export const TRASH = "M5 7h14M10 7V4h4v3M7 7l1 13h8l1-13";
export const UP = "M12 19V5M6 11l6-6 6 6";
