import"./chunk-DHU533LZ.js";
