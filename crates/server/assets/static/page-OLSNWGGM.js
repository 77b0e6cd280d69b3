import"./chunk-NUZ434VT.js";
