import{m as a,n as b,o as c}from"./chunk-7P3UZATL.js";import"./chunk-VHQACWU6.js";import"./chunk-GNWU3UCO.js";export{a as ARMING_MS,c as Approvals,b as approvalText};
