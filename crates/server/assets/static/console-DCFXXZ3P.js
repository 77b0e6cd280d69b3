import"./chunk-W3OAGUTY.js";
