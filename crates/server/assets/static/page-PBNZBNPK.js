import"./chunk-2LAR5GDC.js";
